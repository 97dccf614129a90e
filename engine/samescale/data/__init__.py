"""Files -> a table -> the sample that the models see."""
