from lcn_sen_cli import main

main(prog_name="lcn-sen")
