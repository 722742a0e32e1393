"""COCO's instance annotations: an image's labels are the categories of its objects."""

import json
from pathlib import Path

import numpy as np

from ecp.datasets.dataset import Dataset, Vocabulary, check_size


def read_coco(name: str, paths: list[Path]) -> Dataset:
    """The rows' ids are the images' file names."""
    files: dict[int, str] = {}
    categories: dict[int, str] = {}
    objects: set[tuple[int, int]] = set()
    for path in paths:
        try:
            content = json.loads(path.read_bytes())
            files |= {image["id"]: image["file_name"] for image in content["images"]}
            categories |= {category["id"]: category["name"] for category in content["categories"]}
            objects |= {(found["image_id"], found["category_id"]) for found in content["annotations"]}
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{path.name} is not a COCO instances file: {error!r}") from None
    rows, columns = ({key: place for place, key in enumerate(keys)} for keys in (files, categories))
    check_size(name, len(rows), len(columns))
    labels = np.zeros((len(rows), len(columns)), bool)
    for image, category in objects:
        if image not in rows or category not in columns:
            raise ValueError(f"An annotation names image {image} and category {category}, but one is not listed.")
        labels[rows[image], columns[category]] = True
    return Dataset(name, list(files.values()), labels, Vocabulary.plain(list(categories.values())))
