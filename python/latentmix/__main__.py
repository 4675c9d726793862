"""`python -m latentmix`"""

from latentmix.cli import main

main()
