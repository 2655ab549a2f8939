"""The run-time support of the generated code. Each module is copied into the generated package."""
