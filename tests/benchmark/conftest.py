from harness_kit import cli, sandbox, toys

__all__ = ["cli", "sandbox", "toys"]
