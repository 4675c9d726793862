# Fits models with lavaan. Usage: Rscript lavaan.R TASKS_JSON RESULTS_JSON
# A task has a data `file`, a `structure`, and may have a `group`, its `equal` blocks and `partial`.
# With a `larger` structure too, it also gets tests and modification indices.

suppressMessages(library(lavaan))
arguments <- commandArgs(trailingOnly = TRUE)

fit_task <- function(task, structure, ...) {
  cfa(
    structure, read.csv(task$file), group = task$group, group.label = unlist(task$labels),
    group.equal = c("", unlist(task$equal))[-1], group.partial = c("", unlist(task$partial))[-1],
    meanstructure = TRUE, missing = "ml", fixed.x = TRUE, ...
  )
}

likelihood <- function(task) {
  fit <- fit_task(task, task$structure, se = "none", test = "none")
  loglik <- logLik(fit)
  proper <- lavInspect(fit, "converged") && lavInspect(fit, "post.check")
  list(loglik = as.numeric(loglik), n_parameters = attr(loglik, "df"), proper = proper)
}

tests <- function(task) {
  robust <- function(structure) fit_task(task, structure, se = "robust.huber.white", test = "yuan.bentler.mplus")
  smaller <- robust(task$structure)
  difference <- lavTestLRT(smaller, robust(task$larger), method = "satorra.bentler.2001")
  measures <- fitMeasures(smaller, c("chisq", "df", "chisq.scaled", "scaling.factor.h0", "cfi", "rmsea"))
  indices <- modindices(fit_task(task, task$structure), information = "expected")
  c(
    as.list(measures),
    list(coefficients = length(coef(smaller)), difference = difference[2, "Chisq diff"], indices = as.data.frame(indices))
  )
}

run <- function(task) suppressWarnings(if (is.null(task$larger)) likelihood(task) else tests(task))
tasks <- jsonlite::fromJSON(arguments[1], simplifyVector = FALSE)
jsonlite::write_json(lapply(tasks, run), arguments[2], auto_unbox = TRUE, digits = NA)
