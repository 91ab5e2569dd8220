# Small programs that use only the public headers.
