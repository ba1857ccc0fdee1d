"""Decoding of tag sequences."""

from sampan.text._viterbi import ViterbiDecoder, viterbi_decode

__all__ = ["ViterbiDecoder", "viterbi_decode"]
