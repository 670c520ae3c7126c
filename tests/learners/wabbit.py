"""Vowpal Wabbit on a dense table."""

import vowpalwabbit


def wabbit_predictions(options, x, y):
    """Its prediction for each row before it learns that row, unclipped."""
    unclipped = ["--min_prediction=-1e9", "--max_prediction=1e9"]
    model, predictions = vowpalwabbit.Workspace(arg_list=options.split() + unclipped), []
    for row, label in zip(x, y, strict=True):
        line = f"{label} | " + " ".join(f"{j}:{value}" for j, value in enumerate(row))
        # Under --freegrad, `predict` alone would use weights that are one round old.
        model.learn(example := model.example(line))
        predictions.append(example.get_simplelabel_prediction())
        model.finish_example(example)
    return predictions
