"""Registers the wrong answers, for the records in docs/wrong-answers."""

from wrong_answers import Wrong

import shiftcf

shiftcf.register("wrong")(Wrong)
