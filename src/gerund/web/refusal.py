"""A request that is not carried out."""

from gerund.errors import GerundError


class RefusalError(GerundError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
