from dataclasses import dataclass
from typing import get_args

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn import ensemble, linear_model, naive_bayes, neighbors, svm, tree

from spamspark.settings.methods import ClassicalSettings
from spamspark.storage.arrays import from_files, to_files
from spamspark.training.deciders import Decider
from spamspark.training.scikit import fit_decider

RANDOM = np.random.default_rng(0)
SIGNED = RANDOM.normal(size=(260, 12)).astype(np.float32)
LABELS = (SIGNED[:, :3].sum(axis=1) + RANDOM.normal(size=260) > 0.5).astype(np.int32)


def decision(model, rows):
    return model.decision_function(rows)


def lead(model, rows):
    return model.predict_proba(rows) @ [-1, 1]


def ratio(model, rows):
    return np.arcsinh(model.predict_joint_log_proba(rows) @ [-1, 1])


REFERENCES = {
    "logistic": (linear_model.LogisticRegression(C=10, max_iter=1000), decision),
    "gaussian-nb": (naive_bayes.GaussianNB(), ratio),
    "multinomial-nb": (naive_bayes.MultinomialNB(alpha=0.01), ratio),
    "knn": (neighbors.KNeighborsClassifier(), lead),
    "tree": (tree.DecisionTreeClassifier(random_state=0), lead),
    "adaboost": (ensemble.AdaBoostClassifier(n_estimators=20, random_state=0), decision),
    "forest": (ensemble.RandomForestClassifier(20, random_state=0), lead),
    "svm": (svm.LinearSVC(C=10, random_state=0), decision),
    "rbf-svm": (svm.SVC(C=10), decision),
    "sgd": (linear_model.SGDClassifier(random_state=0), decision),
}


@dataclass
class Holder:
    decider: Decider


@pytest.mark.parametrize("sparse", [True, False])
@pytest.mark.parametrize("name", get_args(ClassicalSettings.model_fields["classifier"].annotation))
def test_saved_arrays_decide_as_scikit_learn_does(name, sparse):
    ours = theirs = csr_array(SIGNED.clip(0)) if sparse else SIGNED
    if name == "gaussian-nb" and sparse:
        theirs = ours.toarray()
    if name == "multinomial-nb" and not sparse:
        theirs = SIGNED - SIGNED[:200].min(axis=0)
    fitted = fit_decider(ours[:200], LABELS[:200], ClassicalSettings(classifier=name, trees=20), 0)
    decider = from_files(Holder, dict(to_files(Holder(fitted)))).decider
    reference, margins = REFERENCES[name]
    expected = margins(reference.fit(theirs[:200], LABELS[:200]), theirs[200:])
    np.testing.assert_allclose(decider.margins(ours[200:]), expected, atol=2e-3, rtol=1e-4)
    assert decider.margins(ours[:0]).shape == (0,)
