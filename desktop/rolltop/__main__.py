from rolltop.app import main

main()
