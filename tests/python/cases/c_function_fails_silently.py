# A C function that breaks the rules on errors raises SystemError, and does not crash.
import _testcapi


def call_all(functions):
    for function in functions:
        try:
            function()
        except SystemError as error:
            print(type(error).__name__)


for odd in _testcapi.return_null_without_error, _testcapi.return_result_with_error:
    call_all([globals] * 3000 + [odd, globals])
print("done")
