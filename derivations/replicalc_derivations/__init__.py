"""The physics: each topic starts from the model and computes. `contents` lists them in reading order."""
