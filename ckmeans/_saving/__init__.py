"""Writes and reads model files."""

from ckmeans._saving.model_file import load as load
from ckmeans._saving.model_file import save as save
from ckmeans._saving.suffixes import check_model_path as check_model_path
