version: 1
about: Loans of a made-up library.
tables:
  loans:
    about: One row for each loan.
    columns:
      fmt:
        name: binding
        values: {HB: hardback, PB: paperback}
      card_number: {hidden: true}
      weeks_kept:
        expression: days_kept / 7.0
        about: The days kept, in weeks.
