version: 1
about: Made-up games and job postings from a games marketplace. "Creator" means user.
tables:
  users:
    about: People who make games, look for work or hire.
    columns:
      creatorDescription: 'Profile text. Some profiles give an age, as in "Age: 25".'
      verified: 1 or 0.
  games:
    columns:
      visits: A number stored as text with commas.
      favourites: A number stored as text with commas.
      min_age: The minimum age to play.
  game_passes: Paid extras for a game.
  jobs:
    about: Job postings.
    columns:
      job_type:
        values: {FT: full time, PT: part time, CM: commission}
  job_experience: One row for each past job of a user.
