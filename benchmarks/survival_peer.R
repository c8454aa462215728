# R's coxph or ranger, on one thread. Arguments: the peer, the horizon, the rows, and the file to write.
# The rows' first columns are time, event and fold. If every fold is -1, all rows are fitted and none is scored.
library(survival)
arguments <- commandArgs(trailingOnly = TRUE)
horizon <- as.numeric(arguments[2])
rows <- read.csv(arguments[3])
folds <- rows$fold
rows$fold <- NULL

if (arguments[1] == "coxph") {
  fit <- function(some) coxph(Surv(time, event) ~ ., some)
  risk <- function(model, new) predict(model, new)
  invisible(fit(rows))
} else {
  library(ranger)
  fit <- function(some) ranger(
    Surv(time, event) ~ ., some,
    num.trees = 100, min.node.size = 15, num.threads = 1, oob.error = FALSE, seed = 1, verbose = FALSE
  )
  risk <- function(model, new) {
    cbind(0, predict(model, new, num.threads = 1)$chf)[, 1 + findInterval(horizon, model$unique.death.times)]
  }
}

answer <- data.frame(risk = rep(0, nrow(rows)), seconds = 0)
for (fold in unique(folds)) {
  held <- folds == fold & fold >= 0
  answer$seconds <- sum(system.time(model <- fit(rows[!held, ]))[1:2])
  if (any(held)) answer$risk[held] <- risk(model, rows[held, ])
}
write.csv(answer, arguments[4], row.names = FALSE)
