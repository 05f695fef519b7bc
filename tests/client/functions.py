def never(*arguments):
    raise AssertionError("This must not be called.")


def raising(error):
    def function(*arguments):
        raise error

    return function
