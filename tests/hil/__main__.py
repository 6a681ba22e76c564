from tests.hil.acceptance import main

main(prog_name="python -m tests.hil")
