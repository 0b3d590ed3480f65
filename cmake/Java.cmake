# The jar.
