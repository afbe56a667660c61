"""Finding the error that matters among those that libraries wrap around it."""


def innermost(error: BaseException) -> BaseException:
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    return error
