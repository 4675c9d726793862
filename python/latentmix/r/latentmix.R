# latentmix in R, through reticulate. Sourcing this file defines `latentmix`: the package's functions, which then take
# data frames and named vectors, and whose tables are data frames. docs/r.md shows its use.

latentmix <- local({
  bridge <- reticulate::import("latentmix.r")

  as_column <- function(x) {
    label <- attr(x, "label", exact = TRUE)
    if (is.numeric(x)) {
      values <- as.double(unclass(x))
      # For haven's columns, this is also true of the codes that the file declares missing.
      values[is.na(x)] <- NaN
      labels <- attr(x, "labels", exact = TRUE)
      labels <- labels[!is.na(labels)]
      return(bridge$numbers(as.array(values), as.list(as.double(labels)), as.list(names(labels)), label))
    }
    if (inherits(x, "haven_labelled")) {
      x <- haven::as_factor(haven::zap_missing(x))
    }
    # This also makes a level that is NA a missing answer.
    levelled <- factor(as.character(x), if (is.factor(x)) levels(x) else unique(as.character(x)))
    codes <- as.integer(levelled)
    codes[is.na(codes)] <- 0L
    bridge$categories(
      as.array(codes), as.list(enc2utf8(levels(levelled))), label,
      is_factor = is.factor(x), is_ordered = is.ordered(x)
    )
  }

  # Reticulate would drop a vector's names, and misread an NA that is not a number.
  as_argument <- function(x) {
    if (inherits(x, "python.builtin.object")) {
      return(x)
    }
    if (is.matrix(x)) {
      x <- as.data.frame(x)
    }
    if (is.data.frame(x)) {
      if (anyDuplicated(names(x))) {
        stop("Two columns are named '", names(x)[anyDuplicated(names(x))], "'; give each its own name.", call. = FALSE)
      }
      # A list or a matrix in a column has no one answer for each row.
      plain <- Filter(function(column) !is.list(column) && NCOL(column) == 1, as.list(x))
      return(bridge$RDataFrame(lapply(plain, as_column)))
    }
    if (is.atomic(x) && anyNA(x)) {
      stop("An option holds NA; leave it out. In the data, NA is always a missing answer.", call. = FALSE)
    }
    if (is.list(x) || !is.null(names(x))) lapply(x, as_argument) else x
  }

  member <- function(x, name) {
    found <- reticulate::py_to_r(reticulate::py_get_attr(x, name))
    if (inherits(found, "python.builtin.module")) {
      return(as_package(found))
    }
    if (!is.function(found)) {
      return(found)
    }
    converting <- function(...) {
      result <- do.call(found, lapply(list(...), as_argument))
      if (is.null(result)) invisible(NULL) else result
    }
    # To reticulate's help and completion it is still the Python function.
    attributes(converting) <- attributes(found)
    converting
  }

  as_package <- function(module) {
    structure(module, class = c("latentmix_package", class(module)))
  }

  as_vector <- function(column) {
    is_null <- as.logical(column$is_null)
    values <- as.vector(rep(NA, length(is_null)), column$type)
    values[!is_null] <- as.vector(column$values, column$type)
    if (is.null(column$levels)) values else factor(values, unlist(column$levels))
  }

  as_data_frame <- function(x) {
    columns <- bridge$columns_of(x)
    list2DF(stats::setNames(lapply(columns, as_vector), vapply(columns, `[[`, "", "name")))
  }

  draw <- function(figure) {
    file <- tempfile(fileext = ".png")
    on.exit(unlink(file))
    figure$savefig(file, dpi = 200)
    grid::grid.newpage()
    grid::grid.raster(png::readPNG(file))
    invisible(figure)
  }

  result <- "latentmix.display.Displayable"
  registerS3method("$", "latentmix_package", member)
  registerS3method("$", result, member)
  registerS3method("plot", result, function(x, y = NULL, ...) draw(x$plot(y, ...)))
  registerS3method("print", "latentmix.report.plots.canvas.Plot", function(x, ...) draw(x))
  registerS3method("py_to_r", "polars.dataframe.frame.DataFrame", as_data_frame, asNamespace("reticulate"))
  # As a Python object, this list would count from 0.
  registerS3method("py_to_r", "latentmix.models.relations.Relations", reticulate::iterate, asNamespace("reticulate"))

  as_package(reticulate::import("latentmix"))
})
