import lightgbm
import numpy

rows = numpy.arange(200.0).reshape(-1, 1)
data = lightgbm.Dataset(rows, label=rows[:, 0] >= 100)
model = lightgbm.train({"objective": "binary", "verbose": -1}, data, 20)
assert (model.predict(numpy.array([[10.0], [190.0]])) > 0.5).tolist() == [False, True]
