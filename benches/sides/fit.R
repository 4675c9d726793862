# Times one R package on one task. Usage: Rscript fit.R PACKAGE FILE TASK_JSON
# Says when the file is read, then prints one JSON row per run: the seconds inside the fitting call, and the objective.
# No seed begins after the task's `patience`, in seconds.

arguments <- commandArgs(trailingOnly = TRUE)
package <- arguments[1]
suppressMessages(library(package, character.only = TRUE))
data <- read.csv(arguments[2])
task <- jsonlite::fromJSON(arguments[3])

# Times `call`, and keeps the package's chatter off standard output.
timed <- function(call) {
  sink(nullfile())
  on.exit(sink())
  began <- Sys.time()
  value <- suppressWarnings(call)
  list(value = value, seconds = as.numeric(Sys.time() - began, units = "secs"))
}

fit_polca <- function(classes) {
  coded <- as.data.frame(lapply(data, function(item) as.integer(factor(item))))
  model <- as.formula(paste0("cbind(", paste(names(data), collapse = ","), ") ~ 1"))
  options <- list(model, coded, nclass = classes, verbose = FALSE, calc.se = FALSE, na.rm = !anyNA(data))
  options$nrep <- task$starts
  if (package == "poLCAParallel") options <- c(options, n.thread = 1, calc.chisq = FALSE)
  timed(do.call(getExportedValue(package, "poLCA"), options))
}

lca <- function(classes) {
  run <- fit_polca(classes)
  c(run$seconds, run$value$llik)
}

blrt <- function(classes) {
  fits <- lapply(c(classes - 1, classes), function(count) fit_polca(count)$value)
  run <- timed(poLCAParallel::blrt(fits[[1]], fits[[2]], task$draws, n_thread = 1, n_rep = task$starts))
  c(run$seconds, median(run$value$bootstrap_log_ratio))
}

variational <- function(classes) {
  items <- ncol(data)
  categories <- max(data) + 1
  theta <- array(0, c(items, classes, categories))
  for (item in seq_len(items)) theta[item, , ] <- gtools::rdirichlet(classes, rep(0.5, categories))
  model <- mixedMemModel(
    Total = nrow(data), J = items, Rj = rep(1, items), Nijr = array(1, c(nrow(data), items, 1)), K = classes,
    Vj = rep(categories, items), alpha = rep(0.2, classes), theta = theta, dist = rep("multinomial", items),
    obs = array(as.matrix(data), c(nrow(data), items, 1, 1))
  )
  run <- timed(mmVarFit(model, printStatus = 0))
  c(run$seconds, computeELBO(run$value))
}

ml <- function(classes) {
  run <- timed(gom.em(data, K = classes, problevels = seq(0, 1, 0.2), progress = FALSE))
  c(run$seconds, -run$value$ic$deviance / 2)
}

# Equal blocks of items on each factor; only the factor means differ between classes.
fmm <- function(classes) {
  mxOption(NULL, "Number of Threads", 1)
  items <- ncol(data)
  factors <- task$factors
  loads <- outer(ceiling(seq_len(items) * factors / items), seq_len(factors), "==")
  free <- loads & apply(loads, 2, cumsum) > 1
  named <- function(prefix, rows, columns) outer(seq_len(rows), seq_len(columns), function(a, b) paste0(prefix, a, "_", b))
  pairs <- outer(seq_len(factors), seq_len(factors), function(a, b) paste0("psi", pmax(a, b), "_", pmin(a, b)))
  class_model <- function(class) {
    mxModel(
      paste0("class", class),
      mxMatrix("Full", items, factors, free, loads * 1, named("lambda", items, factors), name = "L"),
      mxMatrix("Symm", factors, factors, TRUE, diag(factors), pairs, name = "P"),
      mxMatrix("Diag", items, items, TRUE, 0.5, paste0("theta", seq_len(items)), lbound = 1e-4, name = "E"),
      mxMatrix("Full", 1, items, TRUE, colMeans(data, na.rm = TRUE), paste0("nu", seq_len(items)), name = "N"),
      mxMatrix("Full", 1, factors, class > 1, (class > 1) * (rnorm(1) + rnorm(factors, sd = 0.3)), name = "A"),
      mxAlgebraFromString("L %*% P %*% t(L) + E", name = "covariance"),
      mxAlgebraFromString("N + A %*% t(L)", name = "mean"),
      mxExpectationNormal("covariance", "mean", names(data)),
      mxFitFunctionML(vector = TRUE)
    )
  }
  model <- mxModel(
    "mixture", lapply(seq_len(classes), class_model), mxData(data, "raw"),
    mxMatrix("Full", 1, classes, seq_len(classes) > 1, 0, name = "logits"),
    mxExpectationMixture(paste0("class", seq_len(classes)), "logits", scale = "softmax"), mxFitFunctionML()
  )
  model <- mxOption(mxOption(model, "Calculate Hessian", "No"), "Standard Errors", "No")
  run <- timed(mxRun(model, silent = TRUE))
  c(run$seconds, -run$value$output$minimum / 2)
}

missing <- if (anyNA(data)) "ml" else "listwise"

efa_geomin <- function(factors) {
  rotation <- list(geomin.epsilon = c(1e-4, 1e-4, 1e-3, 0.01)[min(factors, 4)], rstarts = 30)
  run <- timed(efa(
    data, nfactors = factors, rotation = "geomin", rotation.args = rotation, se = "none", missing = missing, output = "lavaan"
  ))
  c(run$seconds, as.numeric(logLik(run$value)))
}

invariance <- function(level) {
  equal <- head(c("loadings", "intercepts", "residuals"), level)
  run <- timed(cfa(
    task$structure, data, group = task$group, group.equal = if (level > 0) equal else "", se = "none", missing = missing
  ))
  c(run$seconds, as.numeric(logLik(run$value)))
}

lpa <- function(classes) {
  run <- timed(Mclust(data, G = classes, modelNames = c(diag = "VVI", tied = "EEE", full = "VVV")[[task$covariance]], verbose = FALSE))
  c(run$seconds, run$value$loglik)
}

cat("ready\n")
began <- Sys.time()
for (seed in seq_len(task$seeds)) {
  if (isTRUE(as.numeric(Sys.time() - began, units = "secs") > task$patience)) break
  for (size in task$sizes) {
    set.seed(seed)
    result <- get(task$kind)(size)
    cat(jsonlite::toJSON(list(size = size, seed = seed, seconds = result[1], objective = result[2]), auto_unbox = TRUE, digits = NA), "\n")
  }
}
