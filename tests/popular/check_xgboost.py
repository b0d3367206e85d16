import numpy
import xgboost

rows = numpy.arange(200.0).reshape(-1, 1)
data = xgboost.DMatrix(rows, label=rows[:, 0] >= 100)
model = xgboost.train({"objective": "binary:logistic"}, data, 20)
assert (model.inplace_predict(numpy.array([[10.0], [190.0]])) > 0.5).tolist() == [False, True]
assert xgboost.build_info()["USE_CUDA"]
