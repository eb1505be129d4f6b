"""The maps between raw values and network units: scalings, transforms and class labels."""
