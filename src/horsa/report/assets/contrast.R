# Each contrast as a mixed model, with slopes for readers and items. Written by horsa; needs lme4.
#
#   Rscript lmer.R                    the reading measures, or else the findings, at region 0
#   Rscript lmer.R REGION VARIABLE    another region, or another column of long.csv
#
# It reads long.csv from its own folder. Edit a copy: horsa rewrites this file.

study <- list()

suppressPackageStartupMessages(library(lme4))

run <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
# Rscript writes a space in the script's path as ~+~.
folder <- dirname(c(gsub("~+~", " ", run, fixed = TRUE), "lmer.R")[1])
long <- read.csv(
  file.path(folder, "long.csv"), colClasses = "character", na.strings = "", encoding = "UTF-8"
)
# The file may begin with a byte order mark, and guards text that looks like a formula.
names(long)[1] <- if (names(long)[2] == "item") "reader" else "item"
long$condition <- sub("^'(\\s*[-=+@])", "\\1", long$condition)

asked <- commandArgs(trailingOnly = TRUE)
region <- c(intersect(asked, long$region), "0")[1]
variables <- setdiff(asked, region)
if (!length(variables)) variables <- study$variables
if (length(unknown <- setdiff(variables, names(long)))) {
  stop("long.csv has no region or column ", paste(unknown, collapse = ", "), ".", call. = FALSE)
}

# The codes make `effect` the contrast itself: A - B, or (A - B) - (C - D).
fit <- function(conditions, variable) {
  data <- long[long$region == region, ]
  data <- do.call(rbind, lapply(seq_along(conditions), function(place) {
    cbind(data[data$condition == conditions[place], ], place = place)
  }))
  data$value <- as.numeric(data[[variable]])
  data <- data[!is.na(data$value), ]
  data$effect <- data$first <- c(0.5, -0.5, 0.5, -0.5)[data$place]
  terms <- "effect"
  if (length(conditions) == 4) {
    data$second <- c(0.5, 0.5, -0.5, -0.5)[data$place]
    data$effect <- data$first * data$second
    terms <- c("first", "second", terms)
  }
  fixed <- paste(terms, collapse = " + ")
  differ <- any(ave(data$value, data$word_id, FUN = function(own) length(unique(own))) > 1)
  if (differ) {
    random <- sprintf("(%s || reader) + (%s || item)", fixed, fixed)
  } else { # a model's value is the same for every reader, so each cell counts once
    data <- aggregate(data[c("value", terms)], data[c("item", "place")], mean)
    random <- "(1 | item)"
  }
  lmer(as.formula(paste("value ~", fixed, "+", random)), data)
}

for (contrast in study$contrasts) for (variable in variables) {
  cat("\n== ", encodeString(contrast$name), ": ", variable, " at region ", region, " ==\n", sep = "")
  model <- fit(contrast$conditions, variable)
  print(formula(model), showEnv = FALSE)
  print(VarCorr(model))
  print(signif(coef(summary(model)), 5))
}
