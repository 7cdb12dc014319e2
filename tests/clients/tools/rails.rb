# frozen_string_literal: true

# Active Record. The steps are described in ../orms.rs.

require 'active_record'

step, database, number = ARGV
ActiveRecord::Base.establish_connection(adapter: 'mysql2', socket: 'socket', username: ENV.fetch('ACCOUNT'), database: database)
ActiveRecord::Migration.verbose = false
connection = ActiveRecord::Base.connection

class Log < ActiveRecord::Base
  self.table_name = 'log'
  # As in a new application.
  self.partial_inserts = false if respond_to?(:partial_inserts=)
end

class Tag < ActiveRecord::Base; end

class Post < ActiveRecord::Base
  has_and_belongs_to_many :tags
end

case step
when 'migrate'
  ActiveRecord::Schema.define do
    create_table :log, id: false do |table|
      table.integer :n, null: false
      table.string :message
    end
  end
when 'insert'
  Log.create!(n: number, message: "row #{number}")
  Log.order(:n).each { |row| puts "#{row.n}|#{row.message}" }
when 'dump'
  source = ActiveRecord::VERSION::STRING >= '7.2' ? ActiveRecord::Base.connection_pool : connection
  File.open('schema.rb', 'w') { |file| ActiveRecord::SchemaDumper.dump(source, file) }
when 'load'
  load './schema.rb'
when 'diff'
  (Log.column_names - %w[n message]).each { |name| connection.remove_column(:log, name) }
when 'json'
  puts Log.all.to_json
when 'join'
  %i[posts tags].each { |name| connection.create_table(name) }
  connection.create_join_table(:posts, :tags)
  Post.create!(tags: Array.new(4) { Tag.new })
when 'unjoin'
  Post.first.tags.delete(Tag.find(1))
  Post.first.tags.destroy(Tag.find(2))
else
  abort "no such step: #{step}"
end
