from tests.support.operators import family_tests

TestLosses = family_tests("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
TestOptimizers = family_tests(
    *(f"ai.onnx.preview.training.{name}" for name in ("Adagrad", "Adam", "Momentum"))
)
