"""The quizzes, in which an agent names the fault behind a sample."""
