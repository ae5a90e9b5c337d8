"""One contract and one set of scores for each kind of question."""
