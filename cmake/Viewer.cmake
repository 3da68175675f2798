# The page of `fluoro view`, embedded in the command.
