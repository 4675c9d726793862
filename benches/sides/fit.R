# Times one R package on one task. Usage: Rscript fit.R PACKAGE FILE TASK_JSON
# Says when the file is read, then prints one JSON row per run: the seconds inside the fitting call, and the objective.
# No seed begins after the task's `patience`, in seconds. With `cpu_time`, the seconds are the process's own.

arguments <- commandArgs(trailingOnly = TRUE)
package <- arguments[1]
suppressMessages(library(package, character.only = TRUE))
data <- read.csv(arguments[2])
task <- jsonlite::fromJSON(arguments[3])

clock <- function() if (isTRUE(task$cpu_time)) sum(proc.time()[1:2]) else as.numeric(Sys.time())

# Times `call`, and keeps the package's chatter off standard output.
timed <- function(call) {
  sink(nullfile())
  on.exit(sink())
  began <- clock()
  value <- suppressWarnings(call)
  list(value = value, seconds = clock() - began)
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

# A mixture of OpenMx models. A `covariate`, a definition variable in a matrix X, predicts the class.
mixture_of <- function(models, rows, covariate = NULL) {
  later <- function(name) mxMatrix("Full", 1, length(models), seq_along(models) > 1, 0, name = name)
  logits <- if (is.null(covariate)) {
    later("logits")
  } else {
    c(covariate, later("base"), later("slopes"), mxAlgebraFromString("base + X %*% slopes", name = "logits"))
  }
  mxModel(
    "mixture", models, mxData(rows, "raw"), logits,
    mxExpectationMixture(paste0("class", seq_along(models)), "logits", scale = "softmax"), mxFitFunctionML()
  )
}

run_openmx <- function(model) {
  mxOption(NULL, "Number of Threads", 1)
  model <- mxOption(mxOption(model, "Calculate Hessian", "No"), "Standard Errors", "No")
  run <- timed(mxRun(model, silent = TRUE))
  c(run$seconds, -run$value$output$minimum / 2)
}

# Equal blocks of items on each factor; only the factor means differ between classes.
fmm <- function(classes) {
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
  run_openmx(mixture_of(lapply(seq_len(classes), class_model), data))
}

# One trait, and a method factor of the second three items. Their trait loadings, the method's variance and both
# factors' means differ between classes.
mtmm <- function(classes) {
  spread <- mean(sapply(data, var)) / 2
  class_model <- function(class) {
    loadings <- cbind(1, rep(0:1, each = 3))
    labels <- cbind(c(NA, "t2", "t3", paste0("t", 4:6, "_", class)), c(NA, NA, NA, NA, "m5", "m6"))
    mxModel(
      paste0("class", class),
      mxMatrix("Full", 6, 2, !is.na(labels), loadings, labels, name = "L"),
      mxMatrix("Diag", 2, 2, TRUE, spread * c(1, runif(1, 0.2, 0.8)), c("trait", paste0("method", class)), lbound = 0, name = "P"),
      mxMatrix("Diag", 6, 6, TRUE, spread, paste0("theta", 1:6), lbound = 1e-4, name = "E"),
      mxMatrix("Full", 1, 6, TRUE, colMeans(data), paste0("nu", 1:6), name = "N"),
      mxMatrix("Full", 1, 2, class > 1, (class > 1) * rnorm(2, sd = 0.5), name = "A"),
      mxAlgebraFromString("L %*% P %*% t(L) + E", name = "covariance"),
      mxAlgebraFromString("N + A %*% t(L)", name = "mean"),
      mxExpectationNormal("covariance", "mean", names(data)),
      mxFitFunctionML(vector = TRUE)
    )
  }
  runs <- replicate(task$starts, run_openmx(mixture_of(lapply(seq_len(classes), class_model), data)))
  c(sum(runs[1, ]), max(runs[2, ]))
}

# Straight lines. Either a covariate predicts the intercept, the slope and the class, or the residual variances and
# the covariance of intercept and slope differ between classes. The classes begin on either side of the mean line.
growth <- function(classes) {
  waves <- task$waves
  count <- length(waves)
  rows <- data[rowSums(!is.na(data[waves])) > 0, ]
  time <- seq_len(count) - 1
  line <- coef(lm(colMeans(rows[waves], na.rm = TRUE) ~ time))
  spread <- var(rows[[waves[1]]], na.rm = TRUE)
  predicted <- !is.null(task$covariates)
  covariate <- if (predicted) list(mxMatrix("Full", 1, 1, FALSE, 0, paste0("data.", task$covariates), name = "X"))
  class_model <- function(class) {
    own <- if (is.null(task$vary)) "" else paste0("_", class)
    shift <- (2 * class - classes - 1) * sqrt(spread) * c(0.5, 0.05) * runif(2, 0.5, 1.5)
    slopes <- if (predicted) list(mxMatrix("Full", 1, 2, TRUE, 0, c("i_on_x", "s_on_x"), name = "G"), mxData(rows, "raw"))
    mxModel(
      paste0("class", class), c(covariate, slopes),
      mxMatrix("Full", count, 2, FALSE, cbind(1, time), name = "L"),
      mxMatrix("Symm", 2, 2, TRUE, spread * c(0.4, 0, 0.04), c("i", paste0("is", own), "s"), name = "P"),
      mxMatrix("Diag", count, count, TRUE, spread / 3, paste0("theta", seq_len(count), own), lbound = 1e-4, name = "E"),
      mxMatrix("Full", 1, 2, TRUE, line + shift, name = "A"),
      mxAlgebraFromString("L %*% P %*% t(L) + E", name = "covariance"),
      mxAlgebraFromString(if (predicted) "(A + X %*% G) %*% t(L)" else "A %*% t(L)", name = "mean"),
      mxExpectationNormal("covariance", "mean", waves),
      mxFitFunctionML(vector = TRUE)
    )
  }
  run_openmx(mixture_of(lapply(seq_len(classes), class_model), rows, covariate))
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

confirmatory <- function(size) {
  equal <- if (is.null(task$group)) "" else c("loadings", "intercepts")
  run <- timed(cfa(
    task$structure, data, group = task$group, group.equal = equal, group.partial = if (is.null(task$partial)) "" else task$partial,
    meanstructure = TRUE, se = "none", missing = missing
  ))
  c(run$seconds, as.numeric(logLik(run$value)))
}

lpa <- function(classes) {
  run <- timed(Mclust(data, G = classes, modelNames = c(diag = "VVI", tied = "EEE", full = "VVV")[[task$covariance]], verbose = FALSE))
  c(run$seconds, run$value$loglik)
}

script <- sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE))
source(file.path(dirname(script), "ordinal.R"))

cat("ready\n")
began <- Sys.time()
for (seed in seq_len(task$seeds)) {
  if (isTRUE(as.numeric(Sys.time() - began, units = "secs") > task$patience)) break
  for (size in task$sizes) {
    set.seed(seed)
    result <- get(task$kind)(size)
    row <- list(size = size, seed = seed, seconds = result[[1]], objective = result[[2]])
    row$estimates <- attr(result, "estimates")
    cat(jsonlite::toJSON(row, auto_unbox = TRUE, digits = NA), "\n")
  }
}
