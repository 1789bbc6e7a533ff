"""The default recipe on a hand-made panel, without fine-tuning unless a test asks for it."""

from gnban_rdl.forecasters.gnban.default.forecaster import Pretrained
from gnban_rdl.forecasters.protocol import Options


def fitted(history, steps=0, model="gnban", **settings):
    forecaster = Pretrained(Options(model, settings={"steps": steps, **settings}))
    forecaster.fit(history)
    return forecaster


def forecast_of(panel, **settings):
    history = panel.history(panel.origin, panel.horizon)
    return fitted(history, **settings).predict(history)
