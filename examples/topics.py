"""Clusters some standard modules' docstrings by TF-IDF, and prints each cluster's top words. Needs scikit-learn."""

import importlib
import inspect

from sklearn.feature_extraction.text import TfidfVectorizer

from ckmeans import KMeans

MODULES = (
    "argparse",
    "collections",
    "datetime",
    "decimal",
    "logging",
    "os",
    "pathlib",
    "socket",
    "tarfile",
    "threading",
)

members = [member for name in MODULES for member in vars(importlib.import_module(name)).values()]
members += [method for member in members if inspect.isclass(member) for method in vars(member).values()]
texts = sorted({inspect.getdoc(member) or "" for member in members if callable(member)} - {""})

vectorizer = TfidfVectorizer(stop_words="english", min_df=3)
X = vectorizer.fit_transform(texts)  # sparse, and it stays so
model = KMeans(10, metric="cosine", random_state=0).fit(X)

words = vectorizer.get_feature_names_out()
for size, center in zip(model.cluster_sizes_, model.cluster_centers_, strict=True):
    print(f"{size:4} texts:", *words[center.argsort()[::-1][:8]])
