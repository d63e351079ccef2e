"""Reduces a photograph to 16 colours: ``python colors.py [PHOTO]`` writes colors.png. Needs the ``plot`` extra."""

import sys

import numpy as np
from matplotlib.cbook import get_sample_data
from PIL import Image

from ckmeans import KMeans

with Image.open(sys.argv[1] if sys.argv[1:] else get_sample_data("grace_hopper.jpg", asfileobj=False)) as image:
    photo = np.asarray(image.convert("RGB"))

model = KMeans(16, random_state=0).fit(photo.reshape(-1, 3))  # bytes are read as they are
palette = model.cluster_centers_.round().astype(np.uint8)
reduced = palette[model.labels_].reshape(photo.shape)

Image.fromarray(np.hstack([photo, reduced])).save("colors.png")
print(f"{len(palette)} colours, each pixel off by about {(model.inertia_ / photo.size) ** 0.5:.1f} of 255 a channel")
