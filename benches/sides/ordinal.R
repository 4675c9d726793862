# The peers' models of ordinal items, for fit.R. Each of the task's `factors` has an equal run of consecutive items.
# A result carries its `estimates` in latentmix's terms, so that one likelihood can judge every package's.

ordinal <- function(size) switch(package, mirt = by_mirt(), TAM = by_tam(), lavaan = by_wlsmv())

factor_of_item <- function() ceiling(seq_along(data) * task$factors / ncol(data))

class_estimates <- function(share, loadings, thresholds, means, covariances) {
  list(
    share = share, loadings = unname(loadings), thresholds = lapply(thresholds, I), means = I(as.numeric(means)),
    covariances = unname(covariances)
  )
}

mirt_structure <- function() {
  if (task$factors == 1 || task[["function"]] == "efa") return(task$factors)
  loads <- outer(factor_of_item(), seq_len(task$factors), "==") * 1
  colnames(loads) <- paste0("f", seq_len(task$factors))
  mirt.model(loads, COV = diag(task$factors) == 0)
}

# Its intercepts are minus the thresholds; under partial credit, minus their running sums.
mirt_estimates <- function(class, share) {
  columns <- function(pattern) class$items[, grep(pattern, colnames(class$items)), drop = FALSE]
  intercepts <- columns("^d[1-9]?$")
  thresholds <- lapply(seq_along(data), function(item) {
    own <- as.numeric(na.omit(intercepts[item, ]))
    -(if (task$options$item_model == "pcm") diff(c(0, own)) else own)
  })
  class_estimates(share, columns("^a[0-9]+$"), thresholds, class$means, class$cov)
}

by_mirt <- function() {
  type <- if (task$options$item_model == "pcm") "Rasch" else "graded"
  structure <- mirt_structure()
  is_mixture <- task[["function"]] == "fmm"
  run <- timed(if (is_mixture) {
    multipleGroup(data, structure, itemtype = type, dentype = paste0("mixture-", task$options$classes), verbose = FALSE)
  } else {
    mirt(data, structure, itemtype = type, method = task$method, verbose = FALSE)
  })
  found <- coef(run$value, simplify = TRUE, rotate = "none")
  estimates <- if (is_mixture) {
    unname(lapply(found, function(class) mirt_estimates(class, as.numeric(class$class_proportion))))
  } else {
    list(mirt_estimates(found, 1))
  }
  structure(c(run$seconds, extract.mirt(run$value, "logLik")), estimates = estimates)
}

by_tam <- function() {
  loadings <- outer(factor_of_item(), seq_len(task$factors), "==") * 1
  codes <- data - min(data)
  run <- timed(tam.mml(codes, Q = loadings, irtmodel = "PCM", verbose = FALSE))
  thresholds <- lapply(seq_along(data), function(item) -diff(as.numeric(na.omit(run$value$AXsi[item, ]))))
  estimates <- list(class_estimates(1, loadings, thresholds, run$value$beta, run$value$variance))
  structure(c(run$seconds, -run$value$deviance / 2), estimates = estimates)
}

# It has no likelihood, so the objective is its own.
by_wlsmv <- function() {
  model <- gsub(";", "\n", task$options$structure)
  run <- timed(cfa(model, data, ordered = TRUE, estimator = "WLSMV", se = "none", test = "none"))
  c(run$seconds, -lavInspect(run$value, "optim")$fx)
}
