tensortune_test(round . tt_tuner)
target_link_options(test_round PRIVATE "LINKER:--wrap=worker_race,--wrap=worker_verify,--wrap=lab_prepare,--wrap=ledger_seconds")
