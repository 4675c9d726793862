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
factor_model <- function(structure, cluster = "pupils_school", ...) {
  cfa(
    structure, answered, cluster = cluster, meanstructure = TRUE, missing = "ml",
    se = "robust.cluster", test = "yuan.bentler.mplus", ...
  )
}
of_factor_model <- function(fit) {
  table <- parameterEstimates(fit)
  measures <- fitMeasures(fit, c("chisq.scaled", "pvalue.scaled", "cfi.scaled", "baseline.chisq.scaling.factor", "rmsea.scaled"))
  c(as.list(measures), list(loadings = table$se[table$op == "=~"][2:5], intercepts = table$se[table$op == "~1"][1:5]))
}
one <- "f =~ y1 + y2 + y3 + y4 + y5"
plain <- factor_model(one)
difference <- lavTestLRT(plain, factor_model(paste(one, "; y1 ~~ y2; y3 ~~ y4")), method = "satorra.bentler.2001")
by_sector <- function(equal) factor_model(one, group = "sector", group.equal = equal)
ladder <- lavTestLRT(by_sector("loadings"), by_sector(c("loadings", "intercepts")), method = "satorra.bentler.2001")

# The likelihood ratio of two covariates in a logistic regression, and their design effects.
complete <- subset(designs$whole, !is.na(u1) & !is.na(x))
logistic <- svyglm(u1 ~ x + I(sector == "public"), complete, family = quasibinomial())
ratio <- regTermTest(logistic, ~ x + I(sector == "public"), method = "LRT")

# BCH's class means are ratios of totals, with weights that undo the errors of assignment.
posterior <- as.matrix(data[c("p1", "p2")])
used <- complete.cases(data[paste0("y", 1:5)])
assigned <- ifelse(used, max.col(posterior), NA)
joint <- rowsum(data$w[used] * posterior[used, ], assigned[used])
undoing <- solve(t(joint) / colSums(joint))
bch <- update(designs$whole, b1 = undoing[assigned, 1], b2 = undoing[assigned, 2])
means <- list(svyratio(~ I(b1 * x), ~b1, bch, na.rm = TRUE), svyratio(~ I(b2 * x), ~b2, bch, na.rm = TRUE))

results <- c(lapply(designs, of_design), list(
  plain = of_factor_model(plain),
  weighted = of_factor_model(factor_model(one, sampling.weights = "w")),
  pairs = of_factor_model(factor_model(one, cluster = "pair")),
  ratio = list(chisq = ratio$chisq, effects = ratio$lambda),
  bch = list(value = unname(sapply(means, coef)), se = unname(sapply(means, SE))),
  difference = difference[2, "Chisq diff"],
  strong = ladder[2, "Chisq diff"]
))
jsonlite::write_json(results, arguments[2], auto_unbox = TRUE, digits = NA)
