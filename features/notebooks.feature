Feature: Notebooks
  A notebook is read and edited by cell. Its pictures cost no tokens, and what an edit leaves alone
  keeps its bytes. The fixture was written by nbformat.

  Background:
    Given the setting tools.permission_mode is accept_edits
    And the fixture "notebooks" is copied to "books"
    And the operator has run: cp books/a.ipynb before

  Scenario: Cells are shown with a little of their output
    When the model calls read {"path": "books/a.ipynb"}
    Then the result contains "give edit cell", "[cell c1c185: markdown]\n2\t# Café", 'print("a", x)'
    And the result contains "[out] row 0", "20 more lines", "(image/png, not shown)"
    And the result lacks "iVBOR", "row 15"

  Scenario: Text in a cell is edited like any other, and one line of the file changes
    When the model calls edit {"path": "books/a.ipynb", "oldString": "x = 1\nprint(\"a\"", "newString": "x = 1\nprint(\"b\""}
    And the operator runs: diff before books/a.ipynb | grep '^[<>]'
    Then stdout reads:
      """
      <     "print(\"a\", x)"
      >     "print(\"b\", x)"
      """

  Scenario: Cells are replaced, inserted and deleted by the names that read gave
    When the model replies:
      """
      call edit {"path": "books/a.ipynb", "edits": [{"cell": "c1c185", "action": "delete"}, {"cell": "c27ae0", "action": "insert", "cellType": "markdown", "newString": "Then"}, {"cell": "c83052", "newString": "y = 3"}]}
      call read {"path": "books/a.ipynb"}
      """
    Then the results contain "is new, c83052 is now"
    And the result contains "1\t[cell c27ae0: code]*markdown]*Then*code]*y = 3"
    And the result lacks "Café"
    And the file "books/a.ipynb" contains "iVBOR"

  Scenario: A cell that the user has changed since is not replaced
    Given the operator has run: sed 's/y = 2/y = mine/' before > books/a.ipynb
    When the model calls edit {"notebook_path": "books/a.ipynb", "cell_id": "c83052", "new_source": "y = 3"}
    Then the result contains "it has no cell c83052", "\ty = mine"
    And the file "books/a.ipynb" contains "y = mine"

  Scenario: Reading the cells is no leave to overwrite the outputs
    When the model replies:
      """
      call read {"path": "books/a.ipynb"}
      call write {"path": "books/a.ipynb", "content": "{}"}
      """
    Then the result contains "it is a notebook"

  Scenario: One that is not valid JSON is read as text, so that it can be mended
    Given the file "b.ipynb" holds "<<<<<<< ours\n{}\n"
    When the model calls read {"path": "b.ipynb"}
    Then the result contains "1\t<<<<<<< ours"
