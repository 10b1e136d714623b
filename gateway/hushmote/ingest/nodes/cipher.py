"""AES-CCM on a computer. It gives the same bytes as a board's, in a fraction of the time."""

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESCCM

from hushmote_node.core.ccm import TAG_SIZE, Forged


class HostCcm:
    def __init__(self, key: bytes) -> None:
        self._cipher = AESCCM(key, TAG_SIZE)
        self.encrypt = self._cipher.encrypt

    def decrypt(self, nonce: bytes, data: bytes, associated_data: bytes) -> bytes:
        try:
            return self._cipher.decrypt(nonce, data, associated_data)
        except InvalidTag:
            raise Forged from None
