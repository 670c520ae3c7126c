"""What `--out DIR` writes: tidy CSV, `report.html`, and each figure as SVG and PDF.

A command claims the folder before it starts, so that a bad one is refused at once, records as it
goes, and writes at the end::

    report.claim(out, others=[input_file, weights_file])
    recorder = report.Recorder()
    olframe.play(learner, env, subscribers=[recorder])
    report.write(out, recorder.records)

A command that scores its rows itself makes a `Record` directly; its `learner`, `env`, `rounds`,
`final` and `curves` are enough. `Recorder.paths()` gives the coefficient paths for it.

For a table of forecasts, each series (and quantile) has a `ForecastRecorder`, which is given the
rows in order and keeps a bounded amount::

    forecasts = report.ForecastRecorder(expert_names, loss, title="load.csv")
    forecasts.add(batch, predictions, weights, times)      # as often as needed
    forecasts.add_oracle("best convex mix", losses)        # each row's loss
    report.write(out, records, forecasts=[forecasts])

The page is always drawn from the CSV files, so `remake` gives the same one.
"""

import lazy_loader

# Names load on first use, so a command that writes no report imports no pyarrow for it.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
