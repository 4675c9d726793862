# Design-based estimates from the survey package and lavaan. Usage: Rscript survey.R DATA_CSV RESULTS_JSON

suppressMessages({library(survey); library(lavaan)})
options(survey.lonely.psu = "adjust")
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[1])

designs <- list(
  whole = svydesign(~school, strata = ~region, weights = ~w, data = data, nest = TRUE),
  strata = svydesign(~1, strata = ~region, weights = ~w, data = data),
  clusters = svydesign(~pupils_school, weights = ~1, data = data)
)
with_errors <- function(found) list(value = as.vector(coef(found)), se = as.vector(SE(found)))

of_design <- function(design) {
  list(
    share = with_errors(svymean(~u1, design, na.rm = TRUE)),
    by_sex = with_errors(svyby(~y1, ~sex, subset(design, sex != ""), svymean, na.rm = TRUE)),
    slope = with_errors(svyglm(y1 ~ x, design)),
    df = degf(subset(design, !is.na(u1) | !is.na(u2)))
  )
}

# lavaan knows no strata, and counts only the clusters that have a row in use.
answered <- data[rowSums(!is.na(data[paste0("y", 1:5)])) > 0 & data$w > 0, ]
factor_model <- function(structure, rows = answered, ...) {
  cfa(
    structure, rows, cluster = "pupils_school", meanstructure = TRUE, missing = "ml",
    se = "robust.cluster", test = "yuan.bentler.mplus", ...
  )
}
of_factor_model <- function(fit) {
  table <- parameterEstimates(fit)
  measures <- fitMeasures(fit, c("chisq.scaled", "pvalue.scaled", "cfi.scaled", "rmsea.scaled"))
  c(as.list(measures), list(loadings = table$se[table$op == "=~"][2:5], intercepts = table$se[table$op == "~1"][1:5]))
}
one <- "f =~ y1 + y2 + y3 + y4 + y5"
plain <- factor_model(one)
difference <- lavTestLRT(plain, factor_model(paste(one, "; y1 ~~ y2; y3 ~~ y4")), method = "satorra.bentler.2001")
by_sector <- function(equal) factor_model(one, group = "sector", group.equal = equal)
ladder <- lavTestLRT(by_sector("loadings"), by_sector(c("loadings", "intercepts")), method = "satorra.bentler.2001")

results <- c(lapply(designs, of_design), list(
  plain = of_factor_model(plain),
  weighted = of_factor_model(factor_model(one, sampling.weights = "w")),
  difference = difference[2, "Chisq diff"],
  strong = ladder[2, "Chisq diff"]
))
jsonlite::write_json(results, arguments[2], auto_unbox = TRUE, digits = NA)
