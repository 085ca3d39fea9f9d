# Does a predictor improve a mixed model of reading? Written by horsa; needs lme4.
#
#   Rscript lmer.R                 the first measure, with each model's mean agreement over its pairs
#                                  and with the predictor of each other finding
#   Rscript lmer.R NAME            a pair or a readout that you chose before you saw these data
#   Rscript lmer.R NAME MEASURE    either may be left out
#
# It reads long.csv, agreement.csv and readouts.csv from its own folder. Edit a copy: horsa rewrites
# this file.

study <- list()

library(splines)
suppressPackageStartupMessages(library(lme4))

say <- function(...) cat(..., "\n", sep = "")
refuse <- function(...) stop(..., call. = FALSE)
shown <- function(texts) paste(encodeString(texts), collapse = ", ")
names_of <- function(entries) vapply(entries, function(entry) entry$name, "")
distinct <- function(values) length(unique(values))

sourced <- unlist(lapply(sys.frames(), function(frame) frame$ofile))
run <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
# Rscript writes a space in the script's path as ~+~.
folder <- dirname(c(rev(sourced), gsub("~+~", " ", run, fixed = TRUE), "lmer.R")[1])

# Only an empty field is missing, so the word NA stays a word.
read <- function(file, ...) {
  read.csv(file.path(folder, file), ..., na.strings = "", encoding = "UTF-8", check.names = FALSE)
}

# A pair's agreement, or a readout, at each lag. `item` is the row of its file, in corpus order.
pair_at_lags <- function(pair, long) {
  file <- if (pair %in% study$readouts) "readouts.csv" else "agreement.csv"
  header <- if (file.exists(file.path(folder, file))) {
    unlist(read(file, header = FALSE, nrows = 1, colClasses = "character"))[-1]
  }
  column <- c(which(header == pair), which(header == paste0("'", pair)))[1]
  if (is.na(column)) {
    refuse(
      "This result has no pair or measure ", shown(pair), ". It has ",
      shown(c(names_of(study$means), head(header, 6), head(study$readouts, 6))), " and so on; the measures are ",
      shown(names_of(study$targets)), "."
    )
  }
  classes <- c("character", replace(rep("NULL", length(header)), column, "numeric"))
  table <- read(file, colClasses = classes, col.names = seq_along(classes))
  if (!identical(table[[1]][long$item], long[[study$id]])) {
    refuse(file, " no longer matches long.csv. Write both again with `horsa report`.")
  }
  lapply(0:study$spillover, function(lag) table[[2]][long$item - lag])
}

# A numeric control enters as in horsa's own statistics: by a natural spline of its ranks.
flexible <- function(values) {
  if (distinct(values) <= study$spline_df + 1) return(factor(values))
  ranks <- rank(values)
  knots <- seq(min(ranks), max(ranks), length.out = study$spline_df + 1)
  ns(ranks, knots = knots[-c(1, length(knots))])
}

# The rows that both models are fitted to.
usable_rows <- function(data, target, terms) {
  complete <- complete.cases(data[c(target$column, target$controls, terms)])
  if (any(!complete)) say("Left out for a missing value: ", sum(!complete), " rows.")
  data <- data[complete, ]
  skipped <- target$duration & data[[target$column]] <= 0
  if (any(skipped)) say("Left out as skipped (0 ms): ", sum(skipped), " rows.")
  data <- data[!skipped, ]
  first <- match(data$item, data$item)
  if (anyDuplicated(first) && all(data[[target$column]] == data[[target$column]][first])) {
    say("The measure is the same for every reader, so each item counts once.")
    for (name in intersect(target$controls, study$numbers)) {
      data[[name]] <- ave(data[[name]], data$item)
    }
    data <- data[!duplicated(first), names(data) != "reader"]
  }
  data
}

# A group gets an intercept if it varies, repeats, and is not another group under a second name.
usable_groups <- function(data) {
  codes <- lapply(data[intersect(study$groups, names(data))], function(group) match(group, group))
  counts <- vapply(codes, distinct, 0)
  names(codes)[counts > 1 & counts < nrow(data) & !duplicated(codes)]
}

fit <- function(response, fixed, random, data) {
  formula <- as.formula(paste(response, "~", paste(c("1", fixed, random), collapse = " + ")))
  if (!length(random)) return(lm(formula, data))
  control <- lmerControl(check.rankX = "silent.drop.cols", check.conv.singular = "ignore")
  lmer(formula, data, REML = FALSE, control = control)
}

compare <- function(predictor, target, long) {
  say("\n== ", shown(predictor), " and ", shown(target$name), " ==")
  if (predictor %in% study$circular) refuse("It is made of reading times, so a test is circular.")
  if (predictor %in% study$picked) {
    say("Warning: these data picked this predictor. Unless you chose it beforehand, p is too small.")
  }
  mean <- match(predictor, names_of(study$means))
  lags <- if (is.na(mean)) pair_at_lags(predictor, long) else long[study$means[[mean]]$columns]
  if (!is.na(mean)) target$controls <- setdiff(target$controls, study$means[[mean]]$replaces)
  terms <- c("predictor", sprintf("predictor_lag%d", seq_len(study$spillover)))
  terms <- tail(make.unique(c(names(long), terms), sep = "_"), length(terms))
  long[terms] <- lags
  data <- usable_rows(long, target, terms)
  if (min(vapply(data[c(target$column, terms)], distinct, 0)) < 2) {
    refuse("The measure or the predictor does not vary in the ", nrow(data), " rows that are left.")
  }
  data[terms] <- lapply(data[terms], function(values) as.vector(scale(values)))

  response <- paste0(target$column, if (target$per_word) " / n_words")
  response <- sprintf(if (target$duration) "log(%s)" else "I(%s)", response)
  controls <- Filter(function(name) distinct(data[[name]]) > 1, target$controls)
  fixed <- sprintf("%s(%s)", ifelse(controls %in% study$numbers, "flexible", "factor"), controls)
  groups <- usable_groups(data)
  data[groups] <- lapply(data[groups], function(group) match(group, group))
  # The slopes are in both models, so that the test is of the effect that readers share.
  slopes <- if ("reader" %in% groups) sprintf("(0 + %s | reader)", terms)
  random <- c(sprintf("(1 | %s)", groups), slopes)

  say(nrow(data), " rows. Response: ", response, ".")
  say("Controls: ", if (length(controls)) shown(controls) else "none", ".")
  say("Random effects: ", if (length(random)) paste(random, collapse = " + ") else "none", ".")
  models <- list(
    without = fit(response, fixed, random, data),
    with = fit(response, c(fixed, terms), random, data)
  )
  report(models, terms)
  invisible(models)
}

# What the optimizer and lme4's check of the gradient and Hessian found wrong, if anything.
faults <- function(model) {
  outcome <- model@optinfo$conv
  stopped <- if (outcome$opt != 0) model@optinfo$message
  unlist(c(stopped, outcome$lme4$messages))
}

report_convergence <- function(models) {
  for (name in names(models)) {
    found <- faults(models[[name]])
    outcome <- if (length(found)) {
      paste("FAILED:", paste(trimws(gsub("\\s+", " ", found)), collapse = "; "))
    } else if (isSingular(models[[name]])) {
      "the optimizer finished. A variance is 0 (a singular fit), where lme4 checks no gradient."
    } else {
      "passed lme4's check."
    }
    say("Convergence ", name, " the predictor: ", outcome)
  }
  if (length(unlist(lapply(models, faults)))) {
    say("Warning: do not report this test as it is. See ?lme4::convergence, and try allFit().")
  }
}

report <- function(models, terms) {
  estimates <- coef(summary(models$with))
  if (!all(terms %in% rownames(estimates)) || df.residual(models$with) < 1) {
    refuse("The controls leave nothing of the predictor to test.")
  }
  if (inherits(models$with, "merMod")) print(VarCorr(models$with))
  say("\nChange in the response for one SD of the predictor:")
  print(signif(estimates[terms, 1:3, drop = FALSE], 4))
  fits <- lapply(models, logLik)
  table <- data.frame(
    parameters = sapply(fits, attr, "df"), AIC = sapply(fits, AIC), logLik = sapply(fits, c)
  )
  say()
  print(table)
  chisq <- max(0, 2 * diff(table$logLik))
  p <- pchisq(chisq, length(terms), lower.tail = FALSE)
  say(sprintf("\nLikelihood-ratio test: chi-squared(%d) = %.2f, p = %.3g", length(terms), chisq, p))
  if (inherits(models$with, "merMod")) report_convergence(models)
}

if (!length(study$targets)) refuse("This result has no reading measure. Name one with --target.")
if (!length(study$means)) refuse("This result has no predictor. Add a layer or a model.")

asked <- if (length(sourced)) character() else commandArgs(trailingOnly = TRUE)
if (length(asked)) Encoding(asked)[validUTF8(asked)] <- "UTF-8"
targets <- Filter(function(target) target$name %in% asked, study$targets)
if (!length(targets)) targets <- study$targets[1]
predictors <- setdiff(asked, names_of(study$targets))
if (!length(predictors)) predictors <- setdiff(names_of(study$means), study$circular)
if (!length(predictors)) refuse("Every pair is made of reading times, so a test is circular.")

classes <- ifelse(study$columns %in% study$numbers, "numeric", "character")
long <- read("long.csv", colClasses = classes, col.names = study$columns)
for (target in targets) for (predictor in predictors) models <- compare(predictor, target, long)
