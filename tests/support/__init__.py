"""What the tests share: compilers, archives, the command line, installers and servers."""
