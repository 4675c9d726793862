# Writes public questionnaires with a known structure, from the packages psychTools and sirt, as CSV files.
#   Rscript benches/sides/questionnaires.R FOLDER
folder <- commandArgs(trailingOnly = TRUE)[1]
dir.create(folder, showWarnings = FALSE, recursive = TRUE)
save_as <- function(name, answers) {
  write.csv(answers, file.path(folder, paste0(name, ".csv")), row.names = FALSE, na = "")
}

suppressMessages(library(psychTools))
data(data.big5, package = "sirt")
panas <- c(
  "interested", "excited", "strong", "enthusiastic", "proud", "alert", "inspired", "determined", "attentive", "active",
  "distressed", "upset", "guilty", "scared", "hostile", "irritable", "ashamed", "nervous", "jittery", "afraid"
)

save_as("ability", psychTools::ability)
save_as("bfi", psychTools::bfi[, 1:25])
save_as("epi", epi)
save_as("msq", msq[, 1:70])
save_as("msq-panas", msq[, panas])
save_as("neo", data.big5)
save_as("sai", sai[sai$time == 1, 4:23])
save_as("spi", spi[, 11:145])
save_as("spi-big-five", spi[, unique(sub("-", "", unlist(spi.keys[1:5])))])
save_as("tai", tai[, 4:23])
