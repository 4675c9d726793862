# What must hold after the examples of docs/r.md have run.

stopifnot(
  fit$classes == 2,
  identical(levels(people$class), c("Well", "Troubled")),
  mean((people$class == "Troubled") == troubled) > 0.9,
  is.data.frame(fits$table), is.integer(fits$table$classes), is.logical(fits$table$converged),
  is.na(fits$table$entropy[1]), !is.nan(fits$table$entropy[1]),
  steps[[1]]$odds_ratios$odds_ratio > 1,
  fits[2]$classes == 2,
  nrow(fit$predict(people[1, ])) == 1,
  grepl("<RDataFrame>", fit$provenance$commands[1])
)

# With one class, an item's probabilities are its shares among the answers that are not missing.
shares <- function(x) {
  rows <- latentmix$lca(data.frame(other = c(1, 2, 1, 2), x = x), 1, se = "none")$best()$parameters
  rows <- subset(rows, item == "x")
  setNames(round(3 * rows$value), rows$category)
}
stopifnot(
  identical(shares(c(TRUE, NA, FALSE, TRUE)), c("FALSE" = 1, "TRUE" = 2)),
  identical(shares(c(1L, NA, 2L, 2L)), c("1" = 1, "2" = 2)),
  identical(shares(c(1, NaN, 2, 2)), c("1" = 1, "2" = 2)),
  identical(shares(c("b", NA, "a", "b")), c(a = 1, b = 2)),
  identical(shares(addNA(factor(c("z", NA, "a", "z"), c("z", "unused", "a")))), c(z = 2, a = 1)),
  identical(shares(haven::labelled(c(1, haven::tagged_na("a"), 2, 2), c(No = 1, Yes = 2))), c(No = 1, Yes = 2)),
  identical(shares(haven::labelled_spss(c(1, 8, 2, 2), c(No = 1, Yes = 2), na_range = c(7, 9))), c(No = 1, Yes = 2)),
  identical(shares(haven::labelled_spss(c("n", "x", "y", "y"), c(No = "n", Yes = "y"), "x")), c(No = 1, Yes = 2))
)

ordered_items <- latentmix$lpa(people, 1, items = c("mood", "age"), se = "none")$best()$parameters
stopifnot(identical(subset(ordered_items, block == "thresholds")$category, c("low | fair", "fair | good")))

refusal <- function(call) tryCatch(call, error = conditionMessage)
stopifnot(
  grepl("whole number", refusal(latentmix$lca(people, 2.5, items = "sleep:pain"))),
  grepl("An option holds NA", refusal(latentmix$lca(people, 2, missing = NA))),
  grepl("Two columns are named 'sleep'", refusal(latentmix$lca(cbind(people, people), 2))),
  grepl("Fit latent class models", latentmix$lca$`__doc__`)
)
