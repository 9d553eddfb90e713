from lcn_sen_services.cli import main

main(prog_name="lcn-sen")
