from nl2sql.cli import main

main(prog_name="nl2sql")
