"""Messages in, readings out."""

from monitor.payloads.decoder import Decoded, Decoder
from monitor.payloads.limits import DROP_REASONS, REJECTION_REASONS, Rejected

__all__ = ["DROP_REASONS", "REJECTION_REASONS", "Decoded", "Decoder", "Rejected"]
