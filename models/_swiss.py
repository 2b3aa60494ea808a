"""The paper's example."""

import pandas as pd


def swiss_example(*, merged: bool = False) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Six Swiss citizens: the language of three cantons, and the languages that each speaks.

    This is Table 1 of Antonucci and Corani, *The Multilabel Naive Credal Classifier* (2017).

    Parameters
    ----------
    merged : bool, default=False
        Join the three features into one, such as ``"GGI"``, as the paper's Section 7 does.

    Returns
    -------
    X, Y : DataFrame

    Examples
    --------
    >>> X, Y = swiss_example()
    >>> X.iloc[0].tolist(), Y.iloc[0].tolist()
    (['German', 'German', 'Italian'], [1, 0, 0])
    """
    cantons = ["GGI", "IIF", "IFG", "GGI", "FIF", "GGI"]
    spoken = ["G", "FI", "GI", "GF", "F", "GI"]
    names = {"G": "German", "F": "French", "I": "Italian"}
    Y = pd.DataFrame({name: [int(key in row) for row in spoken] for key, name in names.items()})
    if merged:
        return pd.DataFrame({"cantons": cantons}), Y
    rows = [[names[key] for key in row] for row in cantons]
    return pd.DataFrame(rows, columns=["father", "mother", "citizen"]), Y
