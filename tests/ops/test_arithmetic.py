from tests.support.operators import family_tests

TestArithmetic = family_tests(
    "Add", "Sub", "Mul", "Div", "Pow", "Mod", "Sum", "Mean", "Min", "Max", "Clip"
)
