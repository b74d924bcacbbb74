"""Fitting scikit-learn's classifiers, and copying out their arrays so that nothing is pickled."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from spamspark.features.matrices import Rows, kernel_arrays, squared
from spamspark.settings.methods import ClassicalSettings
from spamspark.training.deciders import Bayes, Decider, Examples, Floats, Linear, Quadratic, Trees

Labels = NDArray[np.int32]

CELLS_AT_ONCE = 1 << 23  # GaussianNB takes dense rows only


def _gaussian(rows: Rows, labels: Labels) -> Bayes:
    from sklearn.naive_bayes import GaussianNB

    model, step = GaussianNB(var_smoothing=0), max(1, CELLS_AT_ONCE // rows.shape[1])
    for start in range(0, len(labels), step):
        dense = csr_array(rows[start : start + step]).toarray().astype(np.float64)
        model.partial_fit(dense, labels[start : start + step], classes=[0, 1])
    # scikit-learn's smoothing, from all rows where `partial_fit` would take it from the last.
    mean = np.full(len(labels), 1 / len(labels))
    variances = model.var_ + 1e-9 * max((mean @ squared(rows) - (mean @ rows) ** 2).max(), 1e-30)
    constants = -(model.theta_**2 / variances + np.log(variances)).sum(axis=1) / 2
    parts = model.theta_ / variances, constants + np.log(model.class_prior_), -0.5 / variances
    weights, bias, square_weights = (spam - ham for ham, spam in parts)
    return Bayes(Linear(weights, float(bias)), square_weights)


def _multinomial(rows: Rows, labels: Labels, smoothing: float) -> Bayes:
    from sklearn.naive_bayes import MultinomialNB

    # It takes no negative values, so factors are shifted up until the lowest is 0.
    is_sparse = isinstance(rows, csr_array)
    lowest = np.zeros(rows.shape[1]) if is_sparse else rows.min(axis=0).clip(max=0).astype(float)
    model = MultinomialNB(alpha=smoothing).fit(rows if is_sparse else rows - lowest, labels)
    weights, prior = (spam - ham for ham, spam in (model.feature_log_prob_, model.class_log_prior_))
    return Bayes(Linear(weights, float(prior - lowest @ weights)), np.zeros_like(weights))


def _trees(trees: Sequence[Any], weights: Floats, by_vote: bool = False) -> Trees:
    """Each leaf gives its spam share less its ham share, or else only the sign of that."""
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    nodes, numbers = [], []
    for tree, root, weight in zip(trees, roots, weights, strict=True):
        lead = tree.value[:, 0, 1] - tree.value[:, 0, 0]
        leaves = weight * (np.where(lead > 0, 1.0, -1.0) if by_vote else lead)
        nodes.append(np.c_[tree.feature, tree.children_left + root, tree.children_right + root])
        numbers.append(np.where(tree.feature < 0, leaves, tree.threshold))
    return Trees(roots.astype(np.int32), np.vstack(nodes).astype(np.int32), np.hstack(numbers))


def _examples(rows: Rows, votes: Floats, **how: Any) -> Examples:
    return Examples(*kernel_arrays(rows), rows.shape[1], votes, **how)


def fit_quadratic(rows: NDArray[np.float32], labels: Labels) -> Quadratic:
    """An SVM with the kernel (x.y + 1/2)^2, for rows of length 1."""
    from sklearn.svm import SVC

    model = SVC(C=2, kernel="precomputed").fit(np.square(rows @ rows.T + 0.5), labels)
    votes, support = model.dual_coef_[0], rows[model.support_].astype(np.float64)
    # The kernel's constant 1/4 drops out, since the votes add up to 0.
    line = Linear(votes @ support, float(model.intercept_[0]))
    return Quadratic(line, support.T * votes @ support)


def fit_decider(rows: Rows, labels: Labels, settings: ClassicalSettings, seed: int) -> Decider:
    from sklearn import ensemble, linear_model, svm, tree

    match settings.classifier:
        case "gaussian-nb":
            return _gaussian(rows, labels)
        case "multinomial-nb":
            return _multinomial(rows, labels, settings.smoothing)
        case "knn":
            neighbours = min(settings.neighbours, len(labels))
            return _examples(rows, 2.0 * labels - 1, neighbours=neighbours)
        case "rbf-svm":
            cells = np.prod(rows.shape, dtype=float)
            spread = rows.shape[1] * (squared(rows).sum() / cells - (rows.sum() / cells) ** 2)
            gamma = float(1 / spread) if spread > 0 else 1.0  # scikit-learn's "scale"
            model = svm.SVC(C=settings.c, gamma=gamma).fit(rows, labels)
            votes = csr_array(model.dual_coef_).toarray()[0]
            return _examples(rows[model.support_], votes, gamma=gamma, bias=model.intercept_[0])
        case "tree":
            model = tree.DecisionTreeClassifier(random_state=seed).fit(rows, labels)
            return _trees([model.tree_], np.ones(1))
        case "forest":
            model = ensemble.RandomForestClassifier(settings.trees, random_state=seed)
            trees = [member.tree_ for member in model.fit(rows, labels).estimators_]
            return _trees(trees, np.full(len(trees), 1 / len(trees)))
        case "adaboost":
            model = ensemble.AdaBoostClassifier(n_estimators=settings.trees, random_state=seed)
            trees = [member.tree_ for member in model.fit(rows, labels).estimators_]
            weights = model.estimator_weights_[: len(trees)]
            return _trees(trees, 2 * weights / weights.sum(), by_vote=True)
        case "logistic":
            model = linear_model.LogisticRegression(C=settings.c, max_iter=1000)
        case "svm":
            model = svm.LinearSVC(C=settings.c, random_state=seed)
        case "sgd":
            model = linear_model.SGDClassifier(alpha=settings.penalty, random_state=seed)
    model.fit(rows, labels)
    return Linear(model.coef_[0].astype(np.float64), float(model.intercept_[0]))
